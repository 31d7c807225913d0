//! Marks, which travel with a value through every expression that uses it.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Marks: u8 {
        /// Sensitive in the language and in every output format.
        const SENSITIVE = 1;
        /// Must not be stored.
        const EPHEMERAL = 2;
        /// A copy of a sensitive value that Terraform leaves unmarked, such as the `output` of
        /// `terraform_data`. Text for people hides it; the language and Terraform's JSON ignore it.
        const CONCEALED = 4;
    }
}

impl Marks {
    /// The marks that keep a value out of terminals, logs and errors.
    pub const SECRET: Self = Self::SENSITIVE.union(Self::CONCEALED).union(Self::EPHEMERAL);

    pub fn is_secret(self) -> bool {
        self.intersects(Self::SECRET)
    }

    pub fn is_ephemeral(self) -> bool {
        self.contains(Self::EPHEMERAL)
    }

    pub fn is_sensitive(self) -> bool {
        self.contains(Self::SENSITIVE)
    }
}
