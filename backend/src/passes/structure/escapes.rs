//! Finds the temporaries that must go through variables once control flow is structured.
//!
//! A break out of several constructs passes through the merge block of each. That adds ways to the
//! graph, so a definition may no longer dominate its uses.

use super::{ConstructId, Node};
use crate::id::Table;
use crate::ir::{Function, Temp, TempId, Value};

pub fn find(function: &Function, body: &[Node]) -> Table<TempId, bool> {
    let mut finder = Finder {
        function,
        visible: Vec::new(),
        is_visible: function.temp_table(false),
        escapes: function.temp_table(false),
    };
    finder.sequence(body);
    finder.escapes
}

struct Finder<'a> {
    function: &'a Function,
    /// The temporaries whose definitions dominate the node at hand, in order.
    visible: Vec<TempId>,
    is_visible: Table<TempId, bool>,
    escapes: Table<TempId, bool>,
}

/// The outermost construct that some code breaks out of or continues.
type Exit = Option<ConstructId>;

fn outermost(a: Exit, b: Exit) -> Exit {
    a.into_iter().chain(b).min()
}

impl Finder<'_> {
    fn define(&mut self, temps: &[Temp]) {
        for temp in temps {
            self.visible.push(temp.id);
            self.is_visible[temp.id] = true;
        }
    }

    fn forget_from(&mut self, count: usize) {
        for id in self.visible.drain(count..) {
            self.is_visible[id] = false;
        }
    }

    fn uses(&mut self, values: &[Value]) {
        for temp in values.iter().filter_map(|value| value.temp()) {
            self.escapes[temp.id] |= !self.is_visible[temp.id];
        }
    }

    /// Afterwards, only what is defined before the sequence's first break or continue stays
    /// visible.
    fn sequence(&mut self, nodes: &[Node]) -> Exit {
        let (mut exit, mut certain) = (None, self.visible.len());
        for node in nodes {
            exit = outermost(exit, self.node(node));
            if exit.is_none() {
                certain = self.visible.len();
            }
        }
        self.forget_from(certain);
        exit
    }

    fn arms(&mut self, arms: &[Vec<Node>]) -> Exit {
        let count = self.visible.len();
        arms.iter().fold(None, |exit, arm| {
            let own = self.sequence(arm);
            self.forget_from(count);
            outermost(exit, own)
        })
    }

    fn node(&mut self, node: &Node) -> Exit {
        let blocks = &self.function.blocks;
        match node {
            &Node::Code(block) => {
                self.define(&blocks[block].params);
                for instruction in &blocks[block].instructions {
                    self.uses(&instruction.args);
                    self.define(&instruction.results);
                }
                self.uses(&blocks[block].terminator.args);
                None
            }
            &Node::Pass(block, jump) => {
                self.uses(&blocks[block].terminator.jumps[jump].args);
                None
            }
            Node::If(_, arms) => self.arms(arms),
            Node::Switch(id, _, arms) => self.arms(arms).filter(|exit| exit < id),
            Node::Scope(id, body) | Node::Loop(id, _, body) => {
                self.sequence(body).filter(|exit| exit < id)
            }
            &(Node::Break(id) | Node::Continue(id)) => Some(id),
            Node::Guard(_, body) => self.arms(std::slice::from_ref(body)),
            Node::Choose(_) | Node::Return(_) => None,
        }
    }
}
