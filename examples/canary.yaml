# A canary with no traffic router: a version's share of the pods is its share of the traffic.
# To drive it, apply it to `towpath up` and change the image.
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
      # An old pod goes only after a new one is ready.
      maxSurge: 2
      maxUnavailable: 0
      steps:
        - setWeight: 20
        - pause: { duration: 3s }
        - setWeight: 50
        - pause: {} # Until someone promotes it.
        - setWeight: 80
        - pause: { duration: 2s }
