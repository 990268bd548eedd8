package main

// catalog lists and borrows from a catalog of 1,000 skills, on a local disk.
func (b *bench) catalog() {
	b.write("drafts/skill-0000/SKILL.md", "---\nname: skill-0000\ndescription: Use it for job 0.\n---\n")
	b.sh(".", `git init -q --bare catalog.git; trellis catalog publish drafts/skill-0000 --catalog ./catalog.git
		git clone -q catalog.git filler; cd filler/entries
		for i in $(seq 999); do
			mkdir -p filler-$i; cp -R skill-0000/1 filler-$i; sed "s/job 0/job $i/" skill-0000/1.json >filler-$i/1.json
		done
		git add .; git commit -qm Fill; git push -q
		mkdir ../../borrower; cd ../../borrower; `+newRepo+`
		echo '{"catalog": {"url": "../catalog.git"}}' >.trellis.json; `+attachJob+` --yes; trellis skill add skill-0000`)
	const (
		giveBack = "trellis skill remove skill-0000 || true; trellis skill remove skill-0000 --session s || true; sync"
		placed   = "test -f .claude/skills/skill-0000/SKILL.md"
	)
	status := &job{name: "`trellis status`", dir: "borrower", command: "trellis status"}
	jobs := []*job{
		{name: "`catalog list`, 1,000 skills", dir: "borrower", command: "trellis catalog list"},
		{name: "`skill add`, a pin", dir: "borrower", before: giveBack, command: "trellis skill add skill-0000", after: placed},
		{name: "`skill add`, a lease", dir: "borrower", before: giveBack, command: "trellis skill add skill-0000 --session s", after: placed},
	}
	b.interleave(b.rounds, append(jobs, status)...)
	for _, j := range jobs {
		b.row(j, status, 3)
	}
}
