# Runs two versions side by side, each behind a Service, until a Job has compared them.
# Apply it to `towpath up` and follow it with `kubectl get experiment shop --watch`.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: compare
spec:
  args:
    - name: baseline
    - name: candidate
  metrics:
    - name: same-answers
      provider:
        job:
          spec:
            backoffLimit: 0
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: compare
                    # In the sandbox, the tag `v1-failing` makes it fail.
                    image: registry.example/compare:v1
                    args: ['http://{{args.baseline}}:8080', 'http://{{args.candidate}}:8080']
---
apiVersion: argoproj.io/v1alpha1
kind: Experiment
metadata:
  name: shop
spec:
  # Short, for the demo. The default is 30.
  scaleDownDelaySeconds: 2
  templates:
    - name: baseline
      service: {}
      selector:
        matchLabels: { app: shop-trial }
      template:
        metadata:
          labels: { app: shop-trial }
        spec:
          containers:
            - name: shop
              image: registry.example/shop:v1
              ports: [{ containerPort: 8080 }]
    - name: candidate
      service: {}
      selector:
        matchLabels: { app: shop-trial }
      template:
        metadata:
          labels: { app: shop-trial }
        spec:
          containers:
            - name: shop
              image: registry.example/shop:v2
              ports: [{ containerPort: 8080 }]
  analyses:
    - name: compare
      templateName: compare
      requiredForCompletion: true
      args:
        # A template's Service has the name of its ReplicaSet.
        - { name: baseline, value: '{{templates.baseline.replicaset.name}}' }
        - { name: candidate, value: '{{templates.candidate.replicaset.name}}' }
