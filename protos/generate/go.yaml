# The API for Go, for `buf generate --template` at the repository's root. See docs/clients.md.
version: v2
inputs:
  - directory: protos
    exclude_paths: [protos/cardhall/v1/journal.proto] # Only the servers use it.
# In the protos, go_package would rename the package of anyone who maps them with `M` options.
managed:
  enabled: true
  override:
    - file_option: go_package
      value: cardhall/v1;cardhallv1
plugins:
  - local: protoc-gen-go
    out: .
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: .
    opt: paths=source_relative
