# A canary behind Traefik, which Prometheus judges at 20% by Traefik's own counters.
# `npm start` releases it, so the times are short: in production, think in minutes.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-rate
spec:
  args:
    - name: service # As Traefik names it.
  metrics:
    - name: error-rate
      initialDelay: 4s
      interval: 1s
      consecutiveSuccessLimit: 3
      failureLimit: 1
      # With no requests yet, neither condition holds.
      inconclusiveLimit: 15
      successCondition: len(result) > 0 && result[0] < 0.05
      failureCondition: len(result) > 0 && result[0] >= 0.05
      provider:
        prometheus:
          address: http://prometheus.monitoring.svc.cluster.local:9090
          query: |
            (sum(rate(traefik_service_requests_total{service="{{args.service}}", code=~"5.."}[5s])) or vector(0))
            / (sum(rate(traefik_service_requests_total{service="{{args.service}}"}[5s])) > 0)
---
apiVersion: v1
kind: Service
metadata:
  name: shop-stable
spec:
  selector:
    app: shop
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: v1
kind: Service
metadata:
  name: shop-canary
spec:
  selector:
    app: shop
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  name: shop
spec:
  weighted:
    services:
      - { name: shop-stable, port: 80, weight: 100 }
      - { name: shop-canary, port: 80, weight: 0 }
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: shop
spec:
  entryPoints: [web]
  routes:
    - kind: Rule
      match: PathPrefix(`/`)
      services:
        - { kind: TraefikService, name: shop }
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
          ports:
            - containerPort: 8080
          lifecycle:
            # A deleted pod serves on until Traefik has stopped sending it requests.
            preStop: { sleep: { seconds: 5 } }
  strategy:
    canary:
      stableService: shop-stable
      canaryService: shop-canary
      trafficRouting:
        traefik:
          weightedTraefikServiceName: shop
      scaleDownDelaySeconds: 5
      abortScaleDownDelaySeconds: 5
      steps:
        - setWeight: 20
        - analysis:
            templates:
              - templateName: error-rate
            args:
              - name: service
                value: default-shop-canary-80@kubernetescrd
        - setWeight: 50
        - pause: {} # Until someone promotes it.
        - setWeight: 80
        - pause: { duration: 2s }
