# Asks an HTTP API about a service, with a token from the Secret `health-api`. The API answers {"errorRate": 0.01}.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: web-check
spec:
  args:
    - name: api
    - name: service
    - name: interval
      value: 30s
    - name: token
      valueFrom:
        secretKeyRef: { name: health-api, key: token }
  metrics:
    - name: error-rate
      interval: '{{args.interval}}'
      count: 3
      failureLimit: 1
      successCondition: result < 0.05
      provider:
        web:
          url: '{{args.api}}/health?service={{args.service}}'
          headers:
            - key: Authorization
              value: Bearer {{args.token}}
          jsonPath: '{$.errorRate}'
