package environ

// pinned are the variables that make a runtime repeat itself. Without them, Python lists a set in another order on
// each run, and Perl a hash.
var pinned = Map{"PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0", "PERL_PERTURB_KEYS": "0"}

// pin sets those of the pinned variables that the user has not.
func (env Map) pin() {
	for name, value := range pinned {
		if env[name] == "" {
			env[name] = value
		}
	}
}
