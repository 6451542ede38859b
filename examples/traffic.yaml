# A canary that you can curl, in `towpath up --traefik`. The tutorial releases it.
apiVersion: v1
kind: Service
metadata:
  name: web-stable
spec:
  selector:
    app: web
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector:
    app: web
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  name: web
spec:
  weighted:
    services:
      - { name: web-stable, port: 80, weight: 100 }
      - { name: web-canary, port: 80, weight: 0 }
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: web
spec:
  entryPoints: [web]
  routes:
    - kind: Rule
      match: PathPrefix(`/`)
      services:
        - { kind: TraefikService, name: web }
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  replicas: 4
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: registry.example/web:v1
          ports:
            - containerPort: 8080
          lifecycle:
            # A deleted pod serves on until Traefik has stopped sending it requests.
            preStop: { sleep: { seconds: 5 } }
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        traefik:
          weightedTraefikServiceName: web
      steps:
        - setWeight: 25
        - pause: {}
