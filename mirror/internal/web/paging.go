package web

import "strconv"

const pageSize = 100

// paging says which part of a list is shown.
type paging struct {
	// First and Last count from one.
	First, Last, Total int64
	// Previous and Next are links, or empty.
	Previous, Next string
}

// pageOf returns the part of a list that a visit asks for. A page that is not there is the nearest that is.
func pageOf[T any](v Visit, all []T) ([]T, paging) {
	pages := max(1, (len(all)+pageSize-1)/pageSize)
	asked, _ := strconv.Atoi(v.Query.Get("page"))
	number := min(max(1, asked), pages)
	start := (number - 1) * pageSize
	end := min(start+pageSize, len(all))
	p := paging{First: int64(start + 1), Last: int64(end), Total: int64(len(all))}
	if number > 1 {
		p.Previous = v.with("page", strconv.Itoa(number-1))
	}
	if number < pages {
		p.Next = v.with("page", strconv.Itoa(number+1))
	}
	return all[start:end], p
}

// tab is one of several links, of which one leads to the page itself.
type tab struct {
	Label, Note, Link string
	Current           bool
}
