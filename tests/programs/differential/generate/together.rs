//! What work-items do together: sub-group functions, and locks.
//!
//! The host joins those that reach a sub-group function through the same calls and in the same
//! round of each loop. `ROUND`, `CALLING` and `CALLED` tell it of these.

use super::types::{Int, Space};
use super::{Context, Feature, Generator};
use crate::differential::program::{LOCK_SUMS, SUMS, TOTAL_SUMS};

const SCANS: [&str; 4] = ["reduce", "reduce", "scan_inclusive", "scan_exclusive"];
const OPERATIONS: [&str; 8] = ["add", "add", "min", "max", "and", "or", "xor", "mul"];

impl Generator {
    /// A sub-group function that any of the work-items may reach.
    pub fn sub_group_function(&mut self) -> String {
        self.frame.meets = true;
        let int = self.int_type();
        let (x, operation) = (self.int(int, 0), self.pick(&OPERATIONS));
        match self.rng.u8(..10) {
            0..=2 => {
                let test = if self.rng.bool() {
                    "1".into()
                } else {
                    self.condition(0)
                };
                format!("{{ uint4 bits = sub_group_ballot({test}); MIX(bits[0] ^ bits[1]); }}")
            }
            3 => format!("MIX(sub_group_broadcast_first({x}));"),
            4 => "MIX(sub_group_elect() != 0);".into(),
            5 => {
                let (vote, test) = (self.pick(&["any", "all"]), self.condition(0));
                format!("MIX(sub_group_non_uniform_{vote}({test}) != 0);")
            }
            6 => format!(
                "{{ uint last = sub_group_ballot_find_msb(sub_group_ballot(1)); \
                 MIX(sub_group_shuffle({x}, last)); }}"
            ),
            7 => format!(
                "MIX(CLUSTER({int}, {operation}, {x}, {}));",
                self.pick(&[1, 2, 4])
            ),
            _ => {
                let scan = self.pick(&SCANS);
                format!("MIX(COMBINE({int}, non_uniform_{scan}, {operation}, {x}));")
            }
        }
    }

    /// A sub-group function that the whole sub-group must reach.
    pub fn uniform_function(&mut self) -> String {
        let int = self.int_type();
        let (x, lane) = (self.int(int, 0), self.rng.u8(..4));
        let call = match self.rng.u8(..6) {
            0 => format!("sub_group_broadcast({x}, {lane})"),
            1 => format!("sub_group_shuffle_xor({x}, {lane})"),
            2 => format!("sub_group_shuffle({x}, (uint)(h % get_sub_group_size()))"),
            3 => format!(
                "sub_group_{}({}) != 0",
                self.pick(&["any", "all"]),
                self.condition(0)
            ),
            _ => {
                let (scan, operation) = (self.pick(&SCANS), self.pick(&OPERATIONS[..4]));
                format!("COMBINE({int}, {scan}, {operation}, {x})")
            }
        };
        format!("MIX({call});")
    }

    /// A loop that serves the work-items with one key in each round, which then leave it.
    pub fn serve_by_key(&mut self, size: usize) {
        self.frame.meets = true;
        let (i, key) = (self.counter("i"), self.counter("key"));
        let value = format!("({} ^ h >> 9) % 3", self.int(Int::UINT, 0));
        let is_served = format!("{key} == sub_group_broadcast_first({key})");
        let (test, leave) = self.ways_out();
        self.line(&format!(
            "{key} = {value}; for ({i} = 0{test}; {i}++) {{ ROUND({i}) if ({is_served}) {{"
        ));
        self.within(Context::sealed(true, true), |this| {
            this.nested(size - 1);
            let text = this.sub_group_function();
            this.line(&format!("    {text}"));
        });
        self.line(&format!("{leave} }} }}"));
    }

    /// For a loop that a flag, a `break` or a `return` ends: what follows its first clause up to
    /// the end of its test, and the statement that ends it.
    fn ways_out(&mut self) -> (String, String) {
        if self.one_in(3) {
            let done = self.counter("done");
            return (format!(", {done} = 0; !{done}"), format!("{done} = 1;"));
        }
        let returns = self.frame.context.may_return && self.one_in(4);
        let leave = returns.then(|| self.leave()).flatten();
        (";".into(), leave.unwrap_or("break;".into()))
    }

    /// Chooses where the work-group's locks lie, and defines the functions that work on them.
    pub fn lock_functions(&mut self) {
        if !self.has(Feature::Locks) {
            return;
        }
        self.lock_space = self.pick(&[Space::Global, Space::Local]);
        let lock = self.lock_parameter();
        self.text += &format!(
            "typedef struct {{ uint turn, spare; }} Turn;\n\
             int try_lock({lock});\nvoid unlock({lock});\n#if PART != 1\n\
             int try_lock({lock}) {{ return atomic_cmpxchg(lock, 0, 1) == 0; }}\n\
             void unlock({lock}) {{ FENCE; atomic_xchg(lock, 0); }}\n#endif\n"
        );
    }

    /// The words of a mutex, of the next ticket, of the ticket whose turn it is, and a spare one.
    pub fn lock_parameter(&self) -> String {
        format!("volatile uint {} *lock", self.lock_space)
    }

    /// The kernel's statements that open the locks.
    pub fn open_locks(&mut self) -> String {
        let lock = self.lock_parameter();
        let declaration = match self.lock_space {
            Space::Local => format!("STATIC_ON_HOST uint local words[4]; {lock} = words;"),
            _ => format!("{lock} = (uint global *)(sum - {SUMS} * lid + {LOCK_SUMS});"),
        };
        format!("{declaration} if (lid < 4) lock[lid] = 0; BARRIER;")
    }

    /// Takes a lock, adds to the work-group's total, runs some statements and unlocks, all within
    /// one round of a loop.
    pub fn critical_section(&mut self, size: usize) {
        self.frame.locks = true;
        let (ticket, space, by_ticket) = (self.counter("ticket"), self.lock_space, self.one_in(3));
        let (start, takes, releases) = if by_ticket {
            let takes = [
                format!("lock[2] == {ticket}"),
                format!("atomic_or(lock + 2, 0) == {ticket}"),
            ];
            let releases = [
                "atomic_inc(lock + 2);".into(),
                format!("lock[2] = {ticket} + 1;"),
                format!("vstore2(VECTOR(uint2, {ticket} + 1, 0), 1, (uint {space} *)lock);"),
                format!("((volatile Turn {space} *)lock)[1] = (Turn){{{ticket} + 1, 0}};"),
            ];
            let release = format!("FENCE; {}", self.pick(&releases));
            ("atomic_inc(lock + 1)", self.pick(&takes), release)
        } else {
            let takes = [
                "try_lock(lock)",
                "atomic_cmpxchg(lock, 0, 1) == 0",
                "atomic_xchg(lock, 1) == 0",
            ];
            let releases = [
                "unlock(lock);",
                "FENCE; atomic_xchg(lock, 0);",
                "FENCE; *lock = 0;",
            ];
            ("0", self.pick(&takes).into(), self.pick(&releases).into())
        };
        let (test, leave) = self.ways_out();
        // In SPIR-V, what follows a loop's last jump back cannot be told from what follows the loop.
        let enters = match self.one_in(3) && !self.has(Feature::Spirv) {
            true => format!("if (!({takes})) continue;"),
            false => format!("if ({takes})"),
        };
        let total = TOTAL_SUMS + usize::from(by_ticket);
        self.line(&format!(
            "for ({ticket} = {start}{test};) {{ {enters} {{ FENCE; \
             ((volatile ulong global *)sum - {SUMS} * get_local_id(0))[{total}] += h;"
        ));
        self.within(Context::sealed(false, false), |this| this.nested(size - 1));
        self.line(&format!("{releases} {leave} }} }}"));
    }
}
