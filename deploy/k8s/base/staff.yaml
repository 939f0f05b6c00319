# Where staff run `cardhall admin`. It holds the hall's keys, and nothing may connect to it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cardhall-staff
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: staff}
  template:
    metadata:
      labels: {app.kubernetes.io/component: staff}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # As process 1, `sleep` hears no signal.
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      # Migrates as the database's owner, and gives the lobby and scoring their roles. Their new
      # pods wait for that, so a failure halts the rollout with the old pods still in place. Unlike
      # a Job, this can be applied again with another image.
      initContainers:
        - name: migrate
          image: cardhall
          args: [admin, migrate]
          env:
            - name: CARDHALL_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cardhall-database, key: url}
            - name: CARDHALL_LOBBY_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cardhall-lobby, key: database-url}
            - name: CARDHALL_SCORING_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cardhall-scoring, key: database-url}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: 1, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: cardhall
          image: cardhall
          command: [sleep, infinity]
          envFrom:
            - configMapRef: {name: cardhall-settings}
          env:
            - {name: CARDHALL_GATEWAY_ADDRESS, value: "cardhall-gateway:7403"}
            - name: CARDHALL_TOKEN_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-staff, key: keys}
            # For `rotate-keys`.
            - name: CARDHALL_SEAL_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-seal-keys, key: keys}
            # For `restored`.
            - name: CARDHALL_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cardhall-database, key: url}
            - name: CARDHALL_LOBBY_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cardhall-lobby, key: database-url}
            - name: CARDHALL_SCORING_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cardhall-scoring, key: database-url}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: 1, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # For exports.
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
