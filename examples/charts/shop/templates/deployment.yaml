apiVersion: apps/v1
kind: Deployment
metadata:
  # Each Release has its own.
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      app: {{ .Chart.Name }}
  template:
    metadata:
      labels:
        app: {{ .Chart.Name }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      containers:
        - name: shop
          image: {{ .Values.image | default (print "registry.example/shop:" .Chart.Version) | quote }}
          ports:
            - name: http
              containerPort: 8080
