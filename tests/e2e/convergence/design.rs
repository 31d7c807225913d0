//! A random configuration of `lab_node` blocks, and random edits to it.

use std::fmt;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

#[derive(Default)]
pub struct Design {
    /// Each refers only to earlier ones.
    pub blocks: Vec<Block>,
    moves: Vec<(String, String)>,
    labels_used: usize,
}

#[derive(Clone)]
pub struct Block {
    /// Its objects' `name`, which stays when the block is renamed.
    pub label: usize,
    pub address: String,
    pub is_protected: bool,
    count: Count,
    generation: u32,
    note: u32,
    links: Vec<(Link, usize)>,
    /// It has `create_before_destroy` for good, so others can lean on it.
    is_pillar: bool,
    creates_first: bool,
    ignored: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    Fixed(u32),
    /// The `width` of another block's objects, which is unknown while those are being created.
    WidthOf(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Sees,
    LeansOn,
    BuiltOn,
    DependsOn,
    TriggeredBy,
}

impl Design {
    pub fn add_block(&mut self, random: &mut StdRng) {
        let (label, at) = (self.labels_used, random.random_range(0..=self.blocks.len()));
        self.labels_used += 1;
        let block = Block {
            label,
            address: format!("lab_node.b{label}"),
            is_protected: random.random_bool(0.1),
            count: Count::Fixed(random.random_range(1..3)),
            generation: random.random_range(0..3),
            note: 0,
            links: Vec::new(),
            is_pillar: random.random_bool(0.2),
            creates_first: random.random_bool(0.15),
            ignored: None,
        };
        self.blocks.insert(at, block);
        for at in [at, at, random.random_range(at..self.blocks.len())] {
            self.link(at, random);
        }
    }

    pub fn edit(&mut self, random: &mut StdRng) {
        if self.blocks.len() < 2 {
            return self.add_block(random);
        }
        let at = random.random_range(0..self.blocks.len());
        let earlier = self.blocks[..at].choose(random).map(|it| it.label);
        let block = &mut self.blocks[at];
        match random.random_range(0..16) {
            0..=3 => block.generation += 1,
            4 => block.note += 1,
            5 => block.count = Count::Fixed(random.random_range(0..4)),
            6 => block.count = earlier.map_or(Count::Fixed(1), Count::WidthOf),
            7 => block.creates_first ^= true,
            8 => block.ignored = ["note", "generation"].get(random.random_range(0..3)).copied(),
            9 => drop(block.links.pop()),
            10 => {
                let old = block.address.clone();
                block.address.push('x');
                self.moves.push((old, block.address.clone()));
            }
            11 => self.link(at, random),
            12 => self.add_block(random),
            13 => drop(self.blocks.remove(at)),
            // A block that goes ahead of what it used may then be used by that.
            _ => {
                let block = self.blocks.remove(at);
                let to = random.random_range(0..=at);
                self.blocks.insert(to, block);
                self.link(random.random_range(to..=at), random);
            }
        }
        self.drop_broken_links();
    }

    fn link(&mut self, at: usize, random: &mut StdRng) {
        let Some(target) = self.blocks[..at].choose(random) else { return };
        let in_place = if target.is_pillar { Link::LeansOn } else { Link::Sees };
        let kinds =
            [Link::BuiltOn, Link::BuiltOn, in_place, in_place, Link::DependsOn, Link::TriggeredBy];
        let link = (*kinds.choose(random).unwrap(), target.label);
        self.blocks[at].links.push(link);
    }

    fn drop_broken_links(&mut self) {
        let mut earlier = Vec::new();
        for block in &mut self.blocks {
            block.links.retain(|(_, label)| earlier.contains(label));
            if matches!(block.count, Count::WidthOf(label) if !earlier.contains(&label)) {
                block.count = Count::Fixed(1);
            }
            earlier.push(block.label);
        }
    }

    pub fn address(&self, label: usize) -> &str {
        &self.blocks.iter().find(|it| it.label == label).unwrap().address
    }

    fn write_block(&self, f: &mut fmt::Formatter<'_>, block: &Block) -> fmt::Result {
        let Block { label, generation, note, .. } = block;
        let list = |kind, suffix| {
            let links = block.links.iter().filter(|(link, _)| *link == kind);
            let items = links.map(|(_, label)| format!("{}{suffix}", self.address(*label)));
            items.collect::<Vec<_>>().join(", ")
        };
        writeln!(f, "resource \"lab_node\" \"{}\" {{", &block.address["lab_node.".len()..])?;
        match block.count {
            Count::Fixed(count) => writeln!(f, "  count = {count}")?,
            Count::WidthOf(it) => writeln!(f, "  count = try({}[0].width, 1)", self.address(it))?,
        }
        writeln!(f, "  name = \"{label}/${{count.index}}\"")?;
        writeln!(f, "  generation = {generation}\n  note = {note}")?;
        let ways = [("sees", Link::Sees), ("leans_on", Link::LeansOn), ("built_on", Link::BuiltOn)];
        for (name, kind) in ways {
            writeln!(f, "  {name} = flatten([{}])", list(kind, "[*].id"))?;
        }
        writeln!(f, "  depends_on = [{}]\n  lifecycle {{", list(Link::DependsOn, ""))?;
        writeln!(f, "    create_before_destroy = {}", block.is_pillar || block.creates_first)?;
        writeln!(f, "    prevent_destroy = var.protect && {}", block.is_protected)?;
        writeln!(f, "    ignore_changes = [{}]", block.ignored.unwrap_or_default())?;
        writeln!(f, "    replace_triggered_by = [{}]\n  }}\n}}", list(Link::TriggeredBy, ""))
    }
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "variable \"protect\" {{ default = false }}")?;
        self.blocks.iter().try_for_each(|block| self.write_block(f, block))?;
        for (from, to) in &self.moves {
            writeln!(f, "moved {{\n  from = {from}\n  to = {to}\n}}")?;
        }
        Ok(())
    }
}
