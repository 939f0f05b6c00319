# overlays/outside-nats deletes both by their name, and leaves the Secret for you to make.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: cardhall-nats
spec:
  ca: {secretName: cardhall-nats-authority}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: cardhall-nats
spec:
  secretName: cardhall-nats-tls
  dnsNames:
    - cardhall-nats-0.cardhall-nats
    - cardhall-nats-1.cardhall-nats
    - cardhall-nats-2.cardhall-nats
  usages: [digital signature, server auth, client auth]
  # NATS takes up a renewed certificate only when it restarts. This leaves four years for that.
  duration: 43800h
  renewBefore: 35040h
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: cardhall-nats}
