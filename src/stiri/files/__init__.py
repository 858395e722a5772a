"""Reading and writing files: streams, tables, atomic writes and manifests."""
