apiVersion: v1
kind: Service
metadata:
  # Every Release shares it.
  name: {{ .Values.serviceName }}
spec:
  selector:
    app: {{ .Chart.Name }}
  ports:
    - name: http
      port: 80
      targetPort: http
