package registry_test

import (
	"fmt"

	"example.com/trellis/registry"
)

// A home lists its groups, and where it last saw each.
func ExampleHome_Places() {
	home := registry.Home("/nowhere/trellis") // or DefaultHome()
	places, err := home.Places()
	for _, place := range places {
		fmt.Println(place.Name(), place.Holds())
	}
	fmt.Println(len(places), err, home.Launcher())
	// Output: 0 <nil> /nowhere/trellis/bin/trellis
}
