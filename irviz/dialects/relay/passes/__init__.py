"""The passes that name Relay's ops."""

from irviz.dialects.relay.passes.fuse_ops import FuseOps
from irviz.dialects.relay.passes.simplify_expr import SimplifyExpr
from irviz.dialects.relay.passes.simplify_inference import SimplifyInference

__all__ = ["FuseOps", "SimplifyExpr", "SimplifyInference"]
