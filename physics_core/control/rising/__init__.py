"""Getting up: by a clip of the user's, or with none, by key poses and then by balance."""
