# The API for C#, for `buf generate --template` at the repository's root. See docs/clients.md.
version: v2
inputs:
  - directory: protos
    exclude_paths: [protos/cardhall/v1/journal.proto] # Only the servers use it.
plugins:
  - protoc_builtin: csharp
    out: .
  - local: grpc_csharp_plugin
    out: .
