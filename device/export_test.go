package device

// DriversWithRules returns the names that have a cloud's rules, in the form in which they are compared.
func DriversWithRules() (names []string) {
	for _, p := range providers {
		names = append(names, p.drivers...)
	}
	return names
}

// NeedsContext reports whether no disk could match the volume for lack of a publish context.
func NeedsContext(v Volume) (bool, error) {
	q, err := parseVolume(v)
	return err == nil && q.lacks != "", err
}
