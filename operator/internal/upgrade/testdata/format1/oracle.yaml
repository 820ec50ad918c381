Pools:
- Exclusive: false
  FailWork: false
  Gone: true
  ID: ocid1.nodepool.oc1.phx.cooling
  KubeletArgs: ""
  Labels: null
  LateSize: false
  MemoryGB: 16
  NoCapacity: false
  Nodes:
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.coolingn1
    Name: oke-coolingn1
    State: ACTIVE
  NullIDs: false
  OCPUs: 2
  Shape: VM.Standard.E4.Flex
  Size: 1
  State: ACTIVE
  Tags: null
- Exclusive: false
  FailWork: false
  Gone: false
  ID: ocid1.nodepool.oc1.phx.overdue
  KubeletArgs: ""
  Labels: null
  LateSize: false
  MemoryGB: 16
  NoCapacity: true
  Nodes:
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.overduen1
    Name: oke-overduen1
    State: ACTIVE
  - ErrorCode: InternalError
    ErrorMessage: Out of host capacity.
    ID: ""
    Name: oke-overduen2
    State: CREATING
  NullIDs: false
  OCPUs: 2
  Shape: VM.Standard.E4.Flex
  Size: 2
  State: ACTIVE
  Tags: null
- Exclusive: false
  FailWork: false
  Gone: false
  ID: ocid1.nodepool.oc1.phx.paused
  KubeletArgs: ""
  Labels: null
  LateSize: false
  MemoryGB: 16
  NoCapacity: true
  Nodes:
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.pausedn1
    Name: oke-pausedn1
    State: ACTIVE
  - ErrorCode: InternalError
    ErrorMessage: Out of host capacity.
    ID: ""
    Name: oke-pausedn2
    State: CREATING
  NullIDs: false
  OCPUs: 2
  Shape: VM.Standard.E4.Flex
  Size: 2
  State: ACTIVE
  Tags: null
- Exclusive: false
  FailWork: false
  Gone: false
  ID: ocid1.nodepool.oc1.phx.ready
  KubeletArgs: ""
  Labels: null
  LateSize: false
  MemoryGB: 16
  NoCapacity: false
  Nodes:
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.readyn1
    Name: oke-readyn1
    State: ACTIVE
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.readyn2
    Name: oke-readyn2
    State: ACTIVE
  NullIDs: false
  OCPUs: 2
  Shape: VM.Standard.E4.Flex
  Size: 2
  State: ACTIVE
  Tags: null
- Exclusive: false
  FailWork: false
  Gone: false
  ID: ocid1.nodepool.oc1.phx.resizing
  KubeletArgs: ""
  Labels: null
  LateSize: false
  MemoryGB: 16
  NoCapacity: false
  Nodes:
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.resizingn1
    Name: oke-resizingn1
    State: ACTIVE
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.resizingn2
    Name: oke-resizingn2
    State: CREATING
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.resizingn3
    Name: oke-resizingn3
    State: CREATING
  NullIDs: false
  OCPUs: 2
  Shape: VM.Standard.E4.Flex
  Size: 3
  State: UPDATING
  Tags: null
- Exclusive: false
  FailWork: false
  Gone: false
  ID: ocid1.nodepool.oc1.phx.waiting
  KubeletArgs: ""
  Labels: null
  LateSize: false
  MemoryGB: 16
  NoCapacity: true
  Nodes:
  - ErrorCode: ""
    ErrorMessage: ""
    ID: ocid1.instance.oc1.phx.waitingn1
    Name: oke-waitingn1
    State: ACTIVE
  - ErrorCode: InternalError
    ErrorMessage: Out of host capacity.
    ID: ""
    Name: oke-waitingn2
    State: CREATING
  NullIDs: false
  OCPUs: 2
  Shape: VM.Standard.E4.Flex
  Size: 2
  State: ACTIVE
  Tags: null
WorkRequests:
- ID: ocid1.clustersworkrequest.oc1.phx.w0
  Operation: NODEPOOL_UPDATE
  Pool: ocid1.nodepool.oc1.phx.resizing
  Status: IN_PROGRESS
