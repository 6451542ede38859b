# One extra pod tries each new template on 10% of the requests, before the StatefulSet itself is updated.
# It needs Gateway API's HTTPRoute CRD.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: search
  labels: { app: search }
spec:
  replicas: 2
  serviceName: search
  selector:
    matchLabels: { app: search }
  template:
    metadata:
      labels: { app: search }
    spec:
      containers:
        - name: search
          image: search:v1
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  selector: { app: search }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: search
spec:
  parentRefs:
    - name: public
  rules:
    - backendRefs:
        - { name: search, port: 80, weight: 1 }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: search
spec:
  ingressClassName: nginx
  rules:
    - host: search.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: search, port: { number: 80 } }
---
apiVersion: rollout.kusionstack.io/v1alpha1
kind: TrafficTopology
metadata:
  name: search
spec:
  trafficType: InCluster
  workloadRef:
    apiVersion: apps/v1
    kind: StatefulSet
    match:
      selector:
        matchLabels: { app: search }
  backend: { name: search }
  routes:
    - { name: search }
    - { apiVersion: networking.k8s.io/v1, kind: Ingress, name: search }
---
apiVersion: rollout.kusionstack.io/v1alpha1
kind: RolloutStrategy
metadata:
  name: search
canary:
  replicas: 1
  traffic:
    http: { weight: 10 }
  templateMetadataPatch:
    labels: { track: canary }
batch:
  batches:
    - replicas: 100%
---
apiVersion: rollout.kusionstack.io/v1alpha1
kind: Rollout
metadata:
  name: search
spec:
  strategyRef: search
  trafficTopologyRefs: [search]
  workloadRef:
    apiVersion: apps/v1
    kind: StatefulSet
    match:
      selector:
        matchLabels: { app: search }
