apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  # Add any label by which your Prometheus selects PodMonitors.
  name: cardhall
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: cardhall}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      # The labels that the alerts and the dashboard use.
      relabelings:
        - {targetLabel: job, replacement: cardhall}
        - targetLabel: service
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
        - targetLabel: instance
          sourceLabels: [__meta_kubernetes_pod_name]
