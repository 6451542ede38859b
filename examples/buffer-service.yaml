# A JetStream buffer service, and a pipeline that runs on it. Needs Numaflow and `--controllers isbservice`.
apiVersion: numaplane.numaproj.io/v1alpha1
kind: ISBServiceRollout
metadata:
  name: buffer
spec:
  interStepBufferService:
    spec:
      jetstream:
        version: 2.10.17
        persistence:
          volumeSize: 3Gi
---
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: orders
spec:
  strategy:
    progressive:
      # Start judging a trial after 10 s. Within 300 s it must be healthy for 30 s on end. Look every 10 s.
      assessmentSchedule: 10,300,30,10
  pipeline:
    spec:
      # The name of the ISBServiceRollout, not of one of its children.
      interStepBufferServiceName: buffer
      vertices:
        - name: in
          source:
            http: {}
        - name: work
          scale: { min: 2, max: 10 }
          udf:
            container:
              image: example.com/orders:v1
        - name: out
          sink:
            log: {}
      edges:
        - { from: in, to: work }
        - { from: work, to: out }
