# A Job as a check: the run passes if the Job completes. The run deletes itself, and the Job, ten minutes later.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisRun
metadata:
  name: smoke-test
spec:
  args:
    - name: service
      value: shop-canary
  metrics:
    - name: smoke
      provider:
        job:
          spec:
            backoffLimit: 0
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: smoke
                    image: curlimages/curl:8.11.1
                    args: ['--fail', 'http://{{args.service}}/healthz']
  ttlStrategy:
    secondsAfterCompletion: 600
