# A patch for application.yaml: its steps end by themselves, and each reaches west before east.
metadata:
  annotations:
    towpath.dev/waves: '[west, east]'
    towpath.dev/advance: |
      staging:
        after: 5s
      half:
        analysis:
          templates:
            - templateName: smoke-test
          args:
            # In the sandbox, the tag "failing" makes the Job fail.
            - { name: checker, value: 'registry.example/check:1' }
