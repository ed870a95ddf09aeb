"""The dialects that come with irviz. Each is a folder whose `DIALECT` registers it."""
