package node

import "time"

func init() { sweepInterval = 200 * time.Millisecond }
