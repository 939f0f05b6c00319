# Apply an overlay, not this: each adds the Secrets and the database. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespace.yaml
  - lobby.yaml
  - table.yaml
  - scoring.yaml
  - gateway.yaml
  - staff.yaml
  - nats.yaml
  - autoscaling.yaml
  - network.yaml

patches:
  - path: sizes.yaml
  - path: every-service.yaml
    target: {kind: Deployment, name: cardhall-(lobby|table|scoring|gateway)}
  - path: credentials.yaml

# A generated name ends in a hash of the contents, so a change of settings is a rollout. Every
# service gets these, so they hold no password.
configMapGenerator:
  - name: cardhall-settings
    literals:
      - CARDHALL_LOBBY_ADDRESS=cardhall-lobby:7400
      - CARDHALL_TABLE_ADDRESS=cardhall-table:7401
      - CARDHALL_SCORING_ADDRESS=cardhall-scoring:7402
      - CARDHALL_NATS_URL=nats://cardhall-nats-0.cardhall-nats:4222
      - CARDHALL_METRICS_LISTEN=0.0.0.0:9100
      - CARDHALL_MIGRATE=false
  - name: cardhall-nats-config
    files: [nats.conf, nats-users.conf]
