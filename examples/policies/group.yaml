# The api and the worker step together. The front end is released after both.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: api
  labels:
    towpath.dev/group: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api }
    spec:
      containers:
        - name: app
          image: registry.example/api:v1
  strategy:
    canary:
      steps:
        - setWeight: 50
        - pause: {}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: worker
  labels:
    towpath.dev/group: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: worker }
  template:
    metadata:
      labels: { app: worker }
    spec:
      containers:
        - name: app
          image: registry.example/worker:v1
  strategy:
    canary:
      steps:
        - setWeight: 50
        - pause: {}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: front
  labels:
    towpath.dev/group: shop
  annotations:
    towpath.dev/group-order: '1'
spec:
  replicas: 2
  selector:
    matchLabels: { app: front }
  template:
    metadata:
      labels: { app: front }
    spec:
      containers:
        - name: app
          image: registry.example/front:v1
  strategy:
    canary:
      steps:
        - setWeight: 50
        - pause: {}
