apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cardhall-nats
spec:
  replicas: 3
  template:
    spec:
      # One to a zone, or not at all: the log needs two nodes, whichever zone is lost.
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          minDomains: 3
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/component: nats}
      containers:
        - name: nats
          volumeMounts:
            - {name: tls, mountPath: /etc/nats-tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: cardhall-nats-tls, defaultMode: 288} # 0440
