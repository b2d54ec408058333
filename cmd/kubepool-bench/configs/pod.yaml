# A pod as a Helm chart and a service mesh leave it. The benchmark fills in its name, owner and Node.
metadata:
  labels:
    app.kubernetes.io/component: server
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/part-of: shop
    app.kubernetes.io/version: 4.18.2
    helm.sh/chart: service-2.11.0
    pod-template-hash: 7d9f8c6b54
  annotations:
    checksum/config: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
    prometheus.io/port: "9090"
    prometheus.io/scrape: "true"
spec:
  serviceAccountName: default
  nodeSelector: { kubernetes.io/os: linux }
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{ key: kubernetes.io/arch, operator: In, values: [amd64, arm64] }]
  securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
  initContainers:
    - name: migrate
      image: registry.example.com/shop/migrate:4.18.2
      args: [--wait-for-database, --timeout=120s]
      resources: { requests: { cpu: 50m, memory: 64Mi } }
  containers:
    - name: server
      image: registry.example.com/shop/server:4.18.2
      args: [--config=/etc/shop/config.yaml, --log-format=json]
      ports: [{ name: http, containerPort: 8080 }, { name: metrics, containerPort: 9090 }]
      env:
        - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
        - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
        - { name: DATABASE_PASSWORD, valueFrom: { secretKeyRef: { name: database, key: password } } }
        - { name: DATABASE_URL, value: "postgres://database.shop.svc.cluster.local:5432/shop" }
        - { name: CACHE_URL, value: "redis://cache.shop.svc.cluster.local:6379/0" }
        - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.monitoring.svc.cluster.local:4317" }
        - { name: OTEL_RESOURCE_ATTRIBUTES, value: "deployment.environment=production,service.namespace=shop" }
        - { name: LOG_LEVEL, value: info }
      resources: { requests: { cpu: 80m, memory: 256Mi }, limits: { memory: 512Mi } }
      readinessProbe: { httpGet: { path: /ready, port: http } }
      livenessProbe: { httpGet: { path: /alive, port: http } }
      volumeMounts:
        - { name: config, mountPath: /etc/shop }
        - { name: kube-api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount }
    - name: proxy
      image: registry.example.com/mesh/proxy:1.27.1
      resources: { requests: { cpu: 10m, memory: 64Mi }, limits: { memory: 128Mi } }
      readinessProbe: { httpGet: { path: /ready, port: 15021 } }
      volumeMounts: [{ name: kube-api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount }]
  volumes:
    - { name: config, configMap: { name: config } }
    - name: kube-api-access
      projected:
        sources:
          - serviceAccountToken: { path: token, expirationSeconds: 3607 }
          - configMap: { name: kube-root-ca.crt, items: [{ key: ca.crt, path: ca.crt }] }
status:
  phase: Running
  hostIP: 172.16.0.10
  podIP: 100.64.0.10
  conditions:
    - { type: PodReadyToStartContainers, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z" }
    - { type: Initialized, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z" }
    - { type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z" }
    - { type: ContainersReady, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z" }
    - { type: PodScheduled, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z" }
  containerStatuses:
    - name: server
      ready: true
      image: registry.example.com/shop/server:4.18.2
      imageID: registry.example.com/shop/server@sha256:2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae
      containerID: containerd://fcde2b2edba56bf408601fb721fe9b5c338d10ee429ea04fae5511b68fbf8fb9
      state: { running: { startedAt: "2026-01-01T00:00:00Z" } }
    - name: proxy
      ready: true
      image: registry.example.com/mesh/proxy:1.27.1
      imageID: registry.example.com/mesh/proxy@sha256:baa5a0964d3320fbc0c6a922140453c8513ea24ab8fd0577034804a967248096
      containerID: containerd://7d865e959b2466918c9863afca942d0fb89d7c9ac0c99bafc3749504ded97730
      state: { running: { startedAt: "2026-01-01T00:00:00Z" } }
