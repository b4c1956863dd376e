# Runs before the commands of a guide. ROOT is the repository, and TARGET is the tests' build folder.
exec 2>&1
unset "${!PHASETIME@}" RANK
export CARGO_TARGET_DIR=$TARGET COLUMNS=200

# Stands in for `cargo COMMAND --release ..`. A release build of every dependency would take minutes,
# so this shares the tests' debug build of those, and optimises only the example's own package.
cargo() {
    local command=$1 package=phasetime-suite manifest=Cargo.toml
    shift 2
    if [[ $1 == --manifest-path ]]; then
        package=$(basename "${2%/*}") manifest=$2
        shift 2
    fi
    local profile=profile.dev.package.$package
    "$CARGO" "$command" --quiet --locked --manifest-path "$ROOT/$manifest" --config "$profile.opt-level=3" \
        --config "$profile.debug-assertions=false" --config "$profile.overflow-checks=false" \
        --config "$profile.debug='${CARGO_PROFILE_RELEASE_DEBUG:-none}'" "$@"
}

phasetime() {
    "$CARGO" run --quiet --locked --manifest-path "$ROOT/cli/Cargo.toml" -- "$@"
}
