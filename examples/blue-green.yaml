# The new version comes up behind shop-preview. Promoting it moves shop-active over in one write.
apiVersion: v1
kind: Service
metadata:
  name: shop-active
spec:
  selector:
    app: shop
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: shop-preview
spec:
  selector:
    app: shop
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: shop
spec:
  replicas: 3
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
        - name: shop
          image: registry.example/shop:v1
  strategy:
    blueGreen:
      activeService: shop-active
      previewService: shop-preview
      previewReplicaCount: 1
      autoPromotionEnabled: false
      # Short, to be quick to try. Both default to 30.
      scaleDownDelaySeconds: 2
      abortScaleDownDelaySeconds: 2
