# An authority each for gRPC and NATS. A NATS node takes any holder of a certificate from its
# authority for another node, so that one certifies nothing else.
#
# Pods read an authority only as they start, so each lasts 20 years and keeps its key when renewed.
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: cardhall-self-signed
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: cardhall-grpc-authority
spec:
  isCA: true
  commonName: cardhall-grpc-authority
  secretName: cardhall-grpc-authority
  duration: 175200h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: cardhall-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: cardhall-nats-authority
spec:
  isCA: true
  commonName: cardhall-nats-authority
  secretName: cardhall-nats-authority
  duration: 175200h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: cardhall-self-signed}
