version: v2
clean: true
inputs:
  - directory: ../../protos
    # What a player's client needs. The services say which calls are streams.
    types:
      - cardhall.v1.ClientFrame
      - cardhall.v1.ServerFrame
      - cardhall.v1.Receipt
      - cardhall.v1.RoundStatement
      - cardhall.v1.AccountService.ExportPlayer
      - cardhall.v1.LobbyService
      - cardhall.v1.ReplayService
plugins:
  - local: protoc-gen-es
    out: src/gen
    opt: [target=ts, import_extension=js]
