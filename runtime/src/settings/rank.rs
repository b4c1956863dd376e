//! The process's place in a job, from the variables that launchers set.

use phasetime_report::settings::whole_number;

#[derive(Clone, Copy)]
pub struct Rank {
    pub number: u64,
    /// How many ranks the job has.
    pub of: Option<u64>,
}

/// The variables for the rank and the size, as Open MPI, MPICH, PMIx and `srun` set them. `srun`
/// comes last, because `mpirun` may run inside it.
const LAUNCHERS: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

#[inline(never)]
fn read((number, of): (&str, &str)) -> Option<Rank> {
    let parse = |name| whole_number(&super::text_of(name)?);
    Some(Rank { number: parse(number)?, of: parse(of) })
}

/// Chooses between `RANK` and the launchers' variables. `RANK` is right if it comes from a launcher
/// inside the others, such as torchrun on each node. It is wrong if it comes from a job script
/// outside them, since it is then the same in every process.
pub fn from_environment() -> Option<Rank> {
    let (plain, launched) = (read(("RANK", "WORLD_SIZE")), LAUNCHERS.into_iter().find_map(read));
    let (Some(plain), Some(launched)) = (plain, launched) else { return plain.or(launched) };
    let is_inner = super::text_of("TORCHELASTIC_RUN_ID").is_some()
        || plain.number > 0 && (launched.of.is_none() || plain.of > launched.of);
    // Rank 0 of an inner launcher fails the test above. If the outer one has the same number and no
    // size, `RANK` is still the better source.
    let agrees = plain.number == launched.number && launched.of.is_none();
    Some(if is_inner || agrees { plain } else { launched })
}
