package forge

// Kind names a forge's API.
type Kind string

// A dialect holds the facts that set one kind of forge apart. Each kind's file has its own.
type dialect struct {
	kind Kind
	// apiPath leads from the front page to the API, in which any client may ask for probePath.
	apiPath, probePath string
	// tell, if set, is a header that only this kind answers with.
	tell string
	// headers holds the names and values of those that every request needs.
	headers [][2]string
	// pageSize is the query that asks for the longest page of a list.
	pageSize string
	// nestsGroups says that a repository's path may have more parts than an owner and a name.
	nestsGroups bool
	// gitUser is the name under which git presents a token, and scopes says what a token needs.
	gitUser, scopes string
	// tokenVariables returns the variables that may hold a site's token, the first to count first.
	tokenVariables func(Site) []string
	// repoURL returns the address of a site's repository, given that of its API.
	repoURL func(site Site, api string) string
	connect func(*client) Forge
}

// dialects is in the order in which an unknown host is asked.
var dialects = []*dialect{&giteaDialect, &gitlabDialect, &githubDialect}

// Kinds lists the kinds of forge.
func Kinds() (kinds []Kind) {
	for _, d := range dialects {
		kinds = append(kinds, d.kind)
	}
	return kinds
}

// dialect returns that of a site that has been located.
func (s Site) dialect() *dialect {
	for _, d := range dialects {
		if d.kind == s.Kind {
			return d
		}
	}
	panic("forge: unknown kind " + s.Kind)
}
