"""JAX functions from arrays to arrays. They know nothing of the IR."""
