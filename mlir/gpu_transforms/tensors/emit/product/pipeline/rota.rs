//! Has two consumers take turns at the tensor cores, by a named barrier for each.

use crate::{
    algebra::{Expr, Index},
    emit::{code::Code, product::ptx},
    schedule::warpgroup_tile::WARPGROUP,
};

/// It holds this consumer's number, or nothing if they take no turns.
pub struct Rota(pub Option<Index>);

impl Rota {
    /// Gives the first its turn.
    pub fn begin(&self, code: &mut Code) {
        for number in self.0.iter() {
            self.pass_if(code, &number.below(1).not());
        }
    }

    /// Takes the turn that is left over after so many `turns` of both.
    pub fn end(&self, code: &mut Code, turns: &Index) {
        code.when(&self.has_turn(turns), |code| self.wait(code));
    }

    pub fn has_turn(&self, turn: &Index) -> Expr {
        let is_own = |number| ((turn + number) % 2).below(1);
        self.0.as_ref().map_or(Expr::boolean(true), is_own)
    }

    pub fn wait(&self, code: &mut Code) {
        self.meet(code, "sync", 0);
    }

    pub fn pass(&self, code: &mut Code) {
        self.meet(code, "arrive", 1);
    }

    pub fn pass_if(&self, code: &mut Code, condition: &Expr) {
        if self.0.is_some() {
            code.when(condition, |code| self.pass(code));
        }
    }

    /// The whole block has barrier 0, and all consumers the next.
    fn meet(&self, code: &mut Code, how: &str, steps: i64) {
        for number in self.0.iter() {
            let barrier = (number + steps) % 2 + 2;
            ptx::run(
                code,
                &format!("bar.{how} $0, {};", 2 * WARPGROUP),
                &[barrier.to_word()],
            );
        }
    }
}
