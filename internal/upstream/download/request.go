package download

// Request asks for what an address gives now.
type Request struct {
	Address Address
	// Index is the index that listed a chart, whose digest the chart must then have. It is optional.
	Index Address
}
