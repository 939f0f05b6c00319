apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: cardhall-grpc
spec:
  ca: {secretName: cardhall-grpc-authority}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: cardhall-grpc
spec:
  secretName: cardhall-grpc-tls
  dnsNames:
    - cardhall-lobby
    - cardhall-table
    - cardhall-scoring
    # For your own backends, in other namespaces.
    - cardhall-lobby.cardhall.svc
    - cardhall-table.cardhall.svc
    - cardhall-scoring.cardhall.svc
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: cardhall-grpc}
