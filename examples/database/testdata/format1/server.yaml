8dba9e30-e8a5-45e1-ab52-bc31b5126e40.db: |
  1 GiB
8dba9e30-e8a5-45e1-ab52-bc31b5126e40.dns: ""
78f86508-0c90-43ba-88a7-ba21552c1ab0.db: |
  1 GiB
78f86508-0c90-43ba-88a7-ba21552c1ab0.dns: ""
