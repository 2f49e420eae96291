package setting

import "reflect"

// Changed returns the settings whose values differ.
func Changed[T any](old, next *T) []Setting {
	var changed []Setting
	for i, s := range Describe[T]() {
		was, is := reflect.ValueOf(old).Elem().Field(i), reflect.ValueOf(next).Elem().Field(i)
		areEmpty := s.Repeated && was.Len() == 0 && is.Len() == 0
		if !areEmpty && !reflect.DeepEqual(was.Interface(), is.Interface()) {
			changed = append(changed, s)
		}
	}
	return changed
}

// Restore gives a setting the value that it has in old.
func Restore[T any](c, old *T, key string) {
	for i, s := range Describe[T]() {
		if s.Key == key {
			reflect.ValueOf(c).Elem().Field(i).Set(reflect.ValueOf(old).Elem().Field(i))
		}
	}
}
