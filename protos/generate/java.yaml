# The API for Java, for `buf generate --template` at the repository's root. See docs/clients.md.
version: v2
inputs:
  - directory: protos
    exclude_paths: [protos/cardhall/v1/journal.proto] # Only the servers use it.
plugins:
  - protoc_builtin: java
    out: .
  - local: grpc_java_plugin
    out: .
