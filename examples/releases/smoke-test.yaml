# The analysis that automatic.yaml names. Its Job runs in the management cluster.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: smoke-test
spec:
  args:
    # Towpath supplies this one.
    - name: release
    - name: checker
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
                    image: '{{args.checker}}'
                    args: ['{{args.release}}']
