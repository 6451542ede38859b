# A canary that Prometheus judges at 20%. `npm start` releases it.
# The times are short, for the demo: in production, think in minutes.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-rate
spec:
  args:
    - name: version
  metrics:
    - name: error-rate
      initialDelay: 2s
      interval: 1s
      consecutiveSuccessLimit: 2
      failureLimit: 1
      # With no requests yet, neither condition holds.
      inconclusiveLimit: 15
      successCondition: len(result) > 0 && result[0] < 0.05
      failureCondition: len(result) > 0 && result[0] >= 0.05
      provider:
        prometheus:
          address: http://prometheus.monitoring.svc.cluster.local:9090
          query: |
            sum(rate(http_requests_total{rollouts_pod_template_hash="{{args.version}}", code=~"5.."}[5s]))
            / (sum(rate(http_requests_total{rollouts_pod_template_hash="{{args.version}}"}[5s])) > 0)
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: shop
spec:
  replicas: 10
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
      annotations:
        # Read only by the sandbox, whose pods are simulated.
        sandbox.towpath.dev/start-seconds: '1'
    spec:
      containers:
        - name: shop
          image: registry.example/shop:v1
  strategy:
    canary:
      maxSurge: 2
      maxUnavailable: 0
      steps:
        - setWeight: 20
        - analysis:
            templates:
              - templateName: error-rate
            args:
              - name: version
                valueFrom: { podTemplateHashValue: Latest }
        - setWeight: 50
        - pause: {} # Until someone promotes it.
        - setWeight: 80
        - pause: { duration: 2s }
