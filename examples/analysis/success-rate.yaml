# Asks Prometheus every minute until the run is terminated. With no traffic, a measurement is Inconclusive.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: success-rate
spec:
  args:
    - name: service
    - name: prometheus
      value: http://prometheus.monitoring.svc.cluster.local:9090
  metrics:
    - name: success-rate
      interval: 1m
      failureLimit: 2
      inconclusiveLimit: 5
      successCondition: len(result) > 0 && !isNaN(result[0]) && result[0] >= 0.95
      failureCondition: len(result) > 0 && !isNaN(result[0]) && result[0] < 0.95
      provider:
        prometheus:
          address: '{{args.prometheus}}'
          query: |
            sum(rate(http_requests_total{service="{{args.service}}", code!~"5.."}[2m]))
            / sum(rate(http_requests_total{service="{{args.service}}"}[2m]))
