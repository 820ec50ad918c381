package client

type Client interface{ Update() error }
