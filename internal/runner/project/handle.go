package project

// Handle lets a public type carry a Connection, and export nothing by it: embed it under a private alias.
type Handle struct{ held *Connection }

// NewHandle wraps a Connection.
func NewHandle(c *Connection) Handle { return Handle{c} }

func (h Handle) connection() *Connection { return h.held }

// Holder is whatever embeds a Handle.
type Holder interface{ connection() *Connection }

// New starts a command on a holder's connection.
func New(h Holder) *Project { return h.connection().NewProject() }
