apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cardhall-nats
spec:
  serviceName: cardhall-nats
  replicas: 1
  # No node of a cluster is healthy before a majority is up, so none may wait for another.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/component: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/component: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nats
          # From 2.15, replicas sync their writes in batches. Before it they sync each one.
          image: nats:2.15.1-alpine
          command: [nats-server, --config, /etc/nats/nats.conf]
          # Empty, except while pods that log in with 0.1.0's token are being replaced. NATS takes a
          # token beside its users only from here.
          args: ["--auth=$(SHARED_TOKEN)"]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: SHARED_TOKEN
              valueFrom:
                secretKeyRef: {name: cardhall-nats, key: shared-token}
            - name: TABLE_PASSWORD
              valueFrom:
                secretKeyRef: {name: cardhall-table, key: nats-password}
            - name: SCORING_PASSWORD
              valueFrom:
                secretKeyRef: {name: cardhall-scoring, key: nats-password}
            # NATS parses a variable as configuration, and would take 12e4... for a number.
            - {name: CARDHALL_TABLE_PASSWORD, value: "'$(TABLE_PASSWORD)'"}
            - {name: CARDHALL_SCORING_PASSWORD, value: "'$(SCORING_PASSWORD)'"}
            # Go would let the heap double between collections, and most of it is the log's cache.
            - {name: GOGC, value: "40"}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          # Passes once this node has caught up on every stream, which a rollout waits for.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 900
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            periodSeconds: 30
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: cardhall-nats-config}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: cardhall-nats
spec:
  clusterIP: None
  # Nodes must find each other before they can be ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: nats}
  ports:
    - {name: client, port: 4222, targetPort: client}
    - {name: route, port: 6222, targetPort: route}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cardhall-nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: nats}
