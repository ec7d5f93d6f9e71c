//! Source lines and variables' names, for messages and for the reports of `clast check`.

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::words::{self, Instruction};
use super::{Id, quoted};

// The numbers of these instructions in the extended sets for debug information.
const LOCAL_VARIABLE: u32 = 26;
const DECLARE: u32 = 28;
const VALUE: u32 = 29;
const SOURCE: u32 = 35;
const LINE: u32 = 103;

// The numbered metadata nodes that LLVM wants in a module with lines.
const UNIT: usize = 0;
const VERSION: usize = 1;

#[derive(Default)]
pub struct Debug {
    /// By the ID of an `OpString`, or of what the debug information names with one.
    strings: FxHashMap<Id, String>,
    /// The file, line and column that hold from an instruction on, by that instruction's index.
    places: FxHashMap<usize, (Id, u32, u32)>,
    place: (Id, u32, u32),
    /// The node of the function that is being read, if the module has lines.
    function: Option<usize>,
}

impl Debug {
    pub fn of(instructions: &[Instruction<'_>]) -> Self {
        let mut debug = Self::default();
        let (mut sets, mut numbers) = (Vec::new(), FxHashMap::default());
        for each in instructions {
            let mut name = |id: Id, like: Id| {
                let known = debug.strings.get(&like).cloned();
                debug.strings.extend(known.map(|text| (id, text)));
            };
            match (each.op, each.operands) {
                (Op::String, text) => _ = debug.strings.insert(each.id, words::string(text).0),
                (Op::Constant, &[number]) => _ = numbers.insert(each.id, number),
                (Op::Line, &[file, line, column]) => {
                    debug.places.insert(each.index, (file, line, column));
                }
                (Op::ExtInstImport, set) if words::string(set).0.contains("DebugInfo") => {
                    sets.push(each.id);
                }
                (Op::ExtInst, [set, rest @ ..]) if sets.contains(set) => match *rest {
                    [SOURCE | LOCAL_VARIABLE, text, ..] => name(each.id, text),
                    [DECLARE | VALUE, description, variable, ..] => name(variable, description),
                    [LINE, file, line, _, column, ..] => {
                        let [line, column] = [line, column].map(|id| numbers.get(&id).copied());
                        let place = (file, line.unwrap_or(0), column.unwrap_or(0));
                        debug.places.insert(each.index, place);
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        if !sets.is_empty() {
            debug.name_parameters(instructions);
        }
        debug
    }

    /// Gives a parameter without a name that of the variable that it is stored in. An entry point
    /// may only pass its parameters on to another function, and they then get the names that they
    /// have there.
    fn name_parameters(&mut self, instructions: &[Instruction<'_>]) {
        let (mut function, mut parameters) = (0, FxHashMap::<Id, Vec<Id>>::default());
        for each in instructions {
            let pairs = match (each.op, each.operands) {
                (Op::Store, &[variable, value, ..]) => vec![(value, variable)],
                (Op::FunctionCall, [callee, arguments @ ..]) => {
                    let theirs = parameters.get(callee).into_iter().flatten().copied();
                    arguments.iter().copied().zip(theirs).collect()
                }
                (Op::Function, _) => {
                    function = each.id;
                    continue;
                }
                (Op::FunctionParameter, _) => {
                    parameters.entry(function).or_default().push(each.id);
                    continue;
                }
                _ => continue,
            };
            for (id, like) in pairs {
                if parameters
                    .get(&function)
                    .is_some_and(|own| own.contains(&id))
                    && let Some(name) = self.strings.get(&like).cloned()
                {
                    self.strings.entry(id).or_insert(name);
                }
            }
        }
    }

    /// The metadata that starts the LLVM module, and how many numbered nodes that takes.
    pub fn preamble(&self) -> (String, usize) {
        if self.places.is_empty() {
            return (String::new(), 0);
        }
        let text = format!(
            "!llvm.module.flags = !{{!{VERSION}}}\n\
             !{VERSION} = !{{i32 2, !\"Debug Info Version\", i32 3}}\n\
             !llvm.dbg.cu = !{{!{UNIT}}}\n\
             !{UNIT} = distinct !DICompileUnit(language: DW_LANG_OpenCL, \
             file: !DIFile(filename: \"<module>\", directory: \"\"), emissionKind: LineTablesOnly)\n"
        );
        (text, VERSION + 1)
    }

    /// Starts a function. If the module has lines, returns the text that defines metadata node
    /// `node` as that function's.
    pub fn start_function(&mut self, node: usize) -> Option<String> {
        self.function = (!self.places.is_empty()).then_some(node);
        self.function.map(|node| {
            format!(
                "!{node} = distinct !DISubprogram(unit: !{UNIT}, spFlags: DISPFlagDefinition, \
                 type: !DISubroutineType(types: !{{}}))"
            )
        })
    }

    pub fn follow(&mut self, instruction: &Instruction<'_>) {
        match self.places.get(&instruction.index) {
            Some(&place) => self.place = place,
            None if matches!(instruction.op, Op::NoLine | Op::Label) => self.place = (0, 0, 0),
            None => {}
        }
    }

    /// The text to add to a function's header.
    pub fn function_suffix(&self) -> String {
        (self.function).map_or(String::new(), |node| format!("!dbg !{node}"))
    }

    /// The text to add to an instruction, which gives its line.
    pub fn suffix(&self) -> String {
        let (file, line, column) = self.place;
        self.function.map_or(String::new(), |node| {
            format!(
                ", !dbg !DILocation(line: {line}, column: {}, scope: !DILexicalBlockFile(scope: \
                 !{node}, file: !DIFile(filename: {}, directory: \"\"), discriminator: 0))",
                column.min(u16::MAX.into()),
                quoted(self.name(file).unwrap_or("<module>")),
            )
        })
    }

    pub fn name(&self, id: Id) -> Option<&str> {
        self.strings.get(&id).map(String::as_str)
    }
}
